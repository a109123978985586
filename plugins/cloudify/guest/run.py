"""Runs the script that `order.json` names, and writes the reply for the plugin."""

from __future__ import annotations

import json
import os
import runpy
import shlex
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from cloudify import ctx
from cloudify.context import BLUEPRINT, FOLDER, LOG_DESCRIPTOR, ORDER, VERDICT
from cloudify.exceptions import NonRecoverableError, RecoverableError
from cloudify.state import ctx_parameters


def variable(value: Any) -> str:
    return json.dumps(value) if isinstance(value, (dict, list, bool)) else str(value)


def execute(script: Path, process: dict[str, Any]) -> int:
    given = {**ctx_parameters, **process.get("env", {})}
    env = {**os.environ, **{name: variable(value) for name, value in given.items()}}
    env["PATH"] = f"{FOLDER}{os.pathsep}{env.get('PATH', os.defpath)}"
    # Cloudify gives the prefix and the arguments to a shell as they are.
    words = [process.get("command_prefix") or "", shlex.quote(str(script))]
    line = " ".join(words + [str(each) for each in process.get("args", [])])
    status = subprocess.call(
        line, shell=True, env=env, cwd=process.get("cwd"), pass_fds=[LOG_DESCRIPTOR]
    )
    return status if status >= 0 else 128 - status


def evaluate(script: Path) -> int:
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise
    except NonRecoverableError as error:
        ctx.abort_operation(str(error))
    except RecoverableError as error:
        ctx.retry_operation(str(error), error.retry_after)
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        ctx.save()
    return 0


def run() -> int:
    script = BLUEPRINT / os.path.normpath(ctx.operation.script)
    ctx_parameters.update(ctx.inputs())
    process = ctx_parameters.pop("process", None) or {}
    is_python = process.get("eval_python", script.suffix == ".py")
    return evaluate(script) if is_python else execute(script, process)


def main() -> int:
    os.dup2(sys.stdout.fileno(), LOG_DESCRIPTOR)
    reply = Path(os.environ["MORTISE_OUTPUTS"]).resolve()
    with suppress(FileNotFoundError):
        VERDICT.unlink()
    try:
        with ctx.running():
            return run()
    finally:
        ORDER.unlink()
        verdict = json.loads(VERDICT.read_text()) if VERDICT.exists() else {}
        reply.write_text(json.dumps({**verdict, "properties": ctx.stored()}))


sys.exit(main())
