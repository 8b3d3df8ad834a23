import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.ros.loopback import private_network
from confseg_ros.runtime.parameter_file import MAX_FILE_BYTES, format_parameters, read_parameters

HEAD = "/**:\n  ros__parameters:\n"
WORDS = """
    1 -1 +1 0 010 08 0x1F 1.0 1. .5 -.5 1e-3 1E3 1234567e89 1_000 0,5 5% 1:30 1.2.3 2001-01-01
    .inf -.INF inf Infinity .nan nan y N yes Off TRUE tRue null ~ path '1' "true" '' \uff11
    [1,2] [0.5,1e-3] [a,'1'] [on,no]
"""
FILES = {
    "words": HEAD + "".join(f"    k{index}: {word}\n" for index, word in enumerate(WORDS.split())),
    "windows": "\ufeff# tuned\r\n/**:\r\n  ros__parameters:\r\n    a: 1.5  # nats\r\n",
    "dotted": HEAD + "    a.b.c: 1\n    a: {d: 2, b.e: 3}\n",
    "tab after the colon": HEAD + "    a:\t1\n",
    "document markers": "---\n" + HEAD + "    a: 1\n...\n",
    "node's name": "confseg:\n  ros__parameters: {a: 1}\n",
    "full name": "/confseg:\n  ros__parameters: {a: 1}\n",
    "any namespace": "/**/confseg:\n  ros__parameters: {a: 1}\n",
    "override": HEAD + "    a: 1\n    b: 1\nconfseg:\n  ros__parameters: {a: 2}\n",
    "a neighbour too": HEAD + "    a: 1\ncamera:\n  ros__parameters: {a: 2, b: 3}\n",
    "written": format_parameters(
        {"t.<b>x</b>.a": 1e-07, "t.näme: #.a": "12e89", "t.on": ('a"b', "é\\"), "n": (0.1, 2.0)}
    ),
}
REFUSED = {
    "alias": (HEAD + "    a: &x 1\n    b: *x\n", "line 4: `b` needs a value"),
    "blank": (HEAD + "    a:\n", "line 3: `a` needs a value"),
    "mixed list": (HEAD + "    a: [0.9, 1]\n", "line 3: .*`a`.* one type"),
    "one underscore": ("/**:\n  ros_parameters:\n    a: 1\n", "two underscores"),
    "no header": ("thresholds:\n  path: {aleatoric: 1}\n", "`thresholds.path.aleatoric` is not"),
    "tabs": ("/**:\n\tros__parameters:\n", r"line 2.*reads '\\tros"),
    "no-break space": (HEAD + "    a:\xa01\n    b: 2\n", "line 3: it holds a no-break space"),
    "another node": ("camera:\n  ros__parameters: {a: 1}\n", "/camera, so the node /confseg"),
    "another namespace": ("/front/confseg:\n  ros__parameters: {a: 1}\n", "top key `/\\*\\*`"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "parameters.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="module")
def read_by_ros():
    """What a real node gets from a file: nothing, if rcl refuses the file."""
    rclpy = pytest.importorskip("rclpy")

    def read(path):
        try:
            node = rclpy.create_node(
                "confseg",
                context=context,
                cli_args=["--ros-args", "--params-file", str(path)],
                start_parameter_services=False,
                automatically_declare_parameters_from_overrides=True,
            )
        except RuntimeError:
            return {}
        found = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
        node.destroy_node()
        return {
            name: value if isinstance(value, int | float | str) else tuple(value)
            for name, value in found.items()
            if name not in {"use_sim_time", "start_type_description_service"}
        }

    with private_network():
        context = rclpy.Context()
        context.init(args=[])
        yield read
        context.shutdown()


@pytest.mark.parametrize("name", FILES)
def test_values_and_types_are_those_that_a_real_node_gets(name, saved, read_by_ros):
    path = saved(FILES[name])
    ours, theirs = read_parameters(path), read_by_ros(path)
    assert ours
    assert {k: repr(v) for k, v in ours.items()} == {k: repr(v) for k, v in theirs.items()}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_ros_refuses_or_drops_is_refused_with_the_cause(name, saved, read_by_ros):
    content, cause = REFUSED[name]
    with pytest.raises(ConfsegError, match=cause):
        read_parameters(saved(content))
    assert read_by_ros(saved(content)) == {}


def test_a_namespaced_node_reads_its_own_section(saved):
    path = saved("front:\n  confseg:\n    ros__parameters: {a: 1}\n")
    assert read_parameters(path, "/front/confseg") == {"a": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEAD + "    a: {b: 1}\n    a.b: 2\n", "line 4: `a.b` is set a second time"),
        (HEAD.encode() + b"    a: 1  # caf\xe9\n", "UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), "2 MiB"),
        ("{a: " * 100_000, "line 1"),
        ("- 1\n", "starts with"),
    ],
    ids=["twice", "latin-1", "huge", "deep", "list"],
)
def test_an_ambiguous_or_foreign_file_is_refused(content, cause, saved):
    with pytest.raises(ConfsegError, match=cause):
        read_parameters(saved(content))


names = st.text(st.characters(codec="utf-8", min_codepoint=32, exclude_characters="."), min_size=1)
scalars = [
    st.booleans(),
    st.integers(-(10**17), 10**17),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(st.characters(codec="utf-8")),
]
values = st.one_of(*scalars, *(st.lists(each, min_size=1).map(tuple) for each in scalars))


@given(st.dictionaries(names.map("block.{}".format), values, min_size=1, max_size=5))
def test_whatever_is_written_is_read_back(saved, parameters):
    assert repr(read_parameters(saved(format_parameters(parameters)))) == repr(parameters)


@given(st.binary(max_size=60) | st.text("ab1.e-:,[]{}&*!?|>'\"#\n\t ", max_size=60).map(str.encode))
def test_any_bytes_give_values_or_the_projects_error(saved, tail):
    try:
        found = read_parameters(saved((HEAD + "    k: nan\n    ").encode() + tail))
    except ConfsegError as error:
        assert "parameters.yaml" in str(error)  # noqa: PT017
    else:
        assert math.isnan(found["k"])
