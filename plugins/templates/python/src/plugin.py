"""The type `file`."""

from dataclasses import dataclass

from mortise_sdk import Capabilities, Done, Failure, Observed, Plugin, Request, ResourceType, prop
from mortise_sdk.exec import Command, Exit, Upload


@dataclass
class Config:
    path: str = prop(
        "Where it goes. A relative path starts in the resource's own folder.",
        effect="replace",
        minLength=1,
    )
    content: str = prop("What it holds.", alters=[])


@dataclass
class Outputs:
    location: str = prop("Its absolute path.")


class File(ResourceType[Config, Outputs, None]):
    """A text file on a machine."""

    name = "file"
    needs_machine = True
    delete_first = True
    examples = (
        {"path": "motd.txt", "content": "Hello\n"},
        {"path": "motd.txt", "content": "Goodbye\n"},
    )

    def create(self, request: Request[Config, None]) -> Done[Outputs, None]:
        """Writing twice leaves the same file, so this may be cut off and called again."""
        upload = Upload(".content", request.config.content.encode())
        script = 'cat .content >"$1" && realpath -- "$1" >"$MORTISE_OUTPUTS"'
        return Done(None, outputs(shell(script, request.config.path, upload)))

    update = create

    def delete(self, request: Request[Config, None]) -> Done[Outputs, None]:
        shell('rm -f -- "$1"', request.config.path)
        return Done()

    def read(self, request: Request[Config, None]) -> Observed[Outputs, None] | None:
        script = '[ ! -f "$1" ] || { cat -- "$1" && realpath -- "$1" >"$MORTISE_OUTPUTS"; }'
        end = shell(script, request.config.path)
        if not end.outputs:
            return None
        content = end.stdout.decode(errors="replace")
        drift = {} if content == request.config.content else {"content": content}
        return Observed(None, outputs(end), drift)


def outputs(end: Exit) -> Outputs:
    return Outputs(location=end.outputs.decode().rstrip())


def shell(script: str, path: str, *uploads: Upload) -> Exit:
    """The path is an argument, so the shell never reads it as code."""
    end = Command(["sh", "-c", script, "sh", path], uploads=uploads).run()
    if end.status != 0:
        raise Failure(
            "fatal",
            f"the machine refused `{path}`",
            detail=end.stderr.decode(errors="replace"),
            hint="its folder must exist, and the login must be allowed to write there",
            at="/path",
        )
    return end


PLUGIN = Plugin(
    name="my-plugin",
    version="0.1.0",
    description="Keeps files on machines",
    types=[File()],
    capabilities=Capabilities(exec=True, exec_while_planning=True),
)
