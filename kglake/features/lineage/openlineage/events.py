"""The parts of an event that are read. Only what identifies it is demanded."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from kglake.errors import InvalidInputError
from kglake.model.json_events import without_nulls

Name = Annotated[str, Field(max_length=2000, pattern=r"\S")]
_PLAINER = {"model_type": "Input should be an object", "string_pattern_mismatch": "Input should not be blank"}


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)
    _without_nulls = model_validator(mode="before")(without_nulls)


M = TypeVar("M", bound=Part)


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def _upper(given: Any) -> Any:
    return given.upper() if isinstance(given, str) else given


class Named(Part):
    namespace: Name
    name: Name


class Job(Named):
    facets: dict[str, Any] = {}


class Dataset(Job):
    input_facets: dict[str, Any] = {}
    output_facets: dict[str, Any] = {}


class Run(Part):
    run_id: Annotated[str, Field(max_length=400, pattern=r"\S")]
    facets: dict[str, Any] = {}


class Event(Part):
    event_time: Annotated[datetime, AfterValidator(_in_utc)]
    event_type: Annotated[
        Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"], BeforeValidator(_upper)
    ] = "OTHER"
    run: Run | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: list[Dataset] = []
    outputs: list[Dataset] = []

    @property
    def time(self) -> str:
        """As text that sorts."""
        return self.event_time.isoformat(timespec="microseconds")


def checked(model: type[M], given: Any, *within: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, (*within, *each['loc']))) or 'The event'}: " + _PLAINER.get(each["type"], each["msg"])
            for each in error.errors()[:5]
        )
        raise InvalidInputError("; ".join(faults) + ".") from None


def read_event(given: Any) -> Event:
    event = checked(Event, given)
    if not event.job and (event.run or not event.dataset):
        raise InvalidInputError("job: Field required, unless the event has a dataset and no run.")
    return event
