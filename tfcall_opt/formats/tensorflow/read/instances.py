"""Library functions that are generic in their dtypes, as one plain function for each use."""

from __future__ import annotations

from tfcall_opt.formats.tensorflow.proto.schema import AttrValue, Message

_MAX_INSTANCES = 1000


def instantiate_generic_functions(graph: Message) -> None:
    """The first instance keeps the function's name. One that nothing uses goes. Raises `ValueError`."""
    if any(function.signature.attr for function in graph.library.function):
        _Instances(graph).run()


class _Instances:
    def __init__(self, graph: Message) -> None:
        library = type(graph.library)(function=graph.library.function)
        self._graph = graph
        self._generic = {f.signature.name: f for f in library.function if f.signature.attr}
        self._plain = [f for f in library.function if not f.signature.attr]
        self._taken = {function.signature.name for function in self._plain}
        self._names: dict[object, str] = {}

    def run(self) -> None:
        self._redirect(self._graph.node)
        for function in self._plain:
            self._redirect(function.node_def)
        del self._graph.library.function[:]
        self._graph.library.function.extend(self._plain)

    def _redirect(self, nodes: Message) -> None:
        for node in nodes:
            if node.op in self._generic:
                node.op = self._instance(node.op, node.attr)
            for key in sorted(node.attr):
                for reference in (node.attr[key].func, *node.attr[key].list.func):
                    if reference.name in self._generic:
                        reference.name = self._instance(reference.name, reference.attr)

    def _instance(self, name: str, given: Message) -> str:
        """Takes the function's own attributes out of `given`."""
        generic, values = self._generic[name], {}
        for attr in generic.signature.attr:
            if attr.name not in given and not attr.HasField("default_value"):
                raise ValueError(f"a use of the function '{name}' lacks the attribute '{attr.name}'")
            value = given.get(attr.name, attr.default_value)
            values[attr.name] = value.SerializeToString(deterministic=True)
            if attr.name in given:
                del given[attr.name]
        key = name, *values.values()
        if key not in self._names:
            if len(self._names) == _MAX_INSTANCES:
                raise ValueError(f"its generic functions have more than {_MAX_INSTANCES} instances")
            instance = _bound(generic, values)
            while instance.signature.name in self._taken:
                instance.signature.name += f"_{len(self._names)}"
            self._taken.add(instance.signature.name)
            self._names[key] = instance.signature.name
            self._plain.append(instance)
        return self._names[key]


def _bound(generic: Message, values: dict[str, bytes]) -> Message:
    instance = type(generic)()
    instance.CopyFrom(generic)
    signature = instance.signature
    for argument in (*signature.input_arg, *signature.output_arg):
        if argument.type_attr in values:
            argument.type, argument.type_attr = AttrValue.FromString(values[argument.type_attr]).type, ""
    del signature.attr[:]
    pending = [value for node in instance.node_def for value in node.attr.values()]
    for value in pending:
        if value.placeholder in values:
            value.ParseFromString(values[value.placeholder])
        else:
            pending += [
                inner for reference in (value.func, *value.list.func) for inner in reference.attr.values()
            ]
    return instance
