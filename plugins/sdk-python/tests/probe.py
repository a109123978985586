"""Uses what no template or example does. The end-to-end tests build it and run it."""

from dataclasses import dataclass

from mortise_sdk import (
    Capabilities,
    Delay,
    Done,
    Failure,
    Finding,
    JobEnd,
    Outcome,
    Pending,
    Plugin,
    Request,
    ResourceType,
    files,
    http,
    log,
    prop,
)
from mortise_sdk.exec import Command, Exit, Upload


@dataclass
class Config:
    scripts: str = prop("A folder with one script in it.", path=True)
    closed: str = prop("A URL on which nothing listens.")


@dataclass
class Outputs:
    said: str
    kind: str


class Probe(ResourceType[Config, Outputs, str]):
    name = "probe"
    needs_machine = True

    def validate(self, request: Request[Config, str]) -> list[Finding]:
        path = files.walk(request.config.scripts)[0]
        return [Finding("warning", "seen", f"{len(files.read(path))} bytes", property="/scripts")]

    def create(self, request: Request[Config, str]) -> Outcome[Outputs, str]:
        if request.state is None:
            log("first call")
            return Pending("waited", "a moment", Delay(1))
        script = Upload("job.sh", files.read(files.walk(request.config.scripts)[0]))
        job = Command(["sh", "job.sh"], {"WORD": request.state}, [script]).spawn(request.key)
        if not isinstance(job, Exit):
            return Pending(request.state, "the job", JobEnd(request.key))
        try:
            http.send("PUT", request.config.closed, body=b"x" * 100_000)
        except Failure as failure:
            return Done(request.state, Outputs(job.outputs.decode(), failure.kind))
        raise Failure("fatal", "something listens there")


PLUGIN = Plugin(
    name="probe",
    version="1.0.0",
    types=[Probe()],
    capabilities=Capabilities(exec=True, hosts=["127.0.0.1:*"]),
)
