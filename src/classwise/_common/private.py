"""Hide the constructors of public classes that users never instantiate."""

from inspect import Signature

_MAKING = {"__init__", "__annotations__", "__dataclass_fields__", "__match_args__"}


class PrivateConstructor(type):
    """A metaclass that keeps the constructor and its arguments out of `help()`."""

    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if name not in _MAKING]

    @property
    def __signature__(cls) -> Signature:
        return Signature()
