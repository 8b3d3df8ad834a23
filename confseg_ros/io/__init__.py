"""One reader for each kind of input: camera frames, pictures, videos, bags and labels."""
