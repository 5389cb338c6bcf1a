"""A real llama.cpp server with a real, very small model, for the heavy tests.

The first use installs llama.cpp from conda-forge (unless it is on PATH) and converts the model from
Hugging Face, into the user's cache folder. The model follows the protocols; its moves are arbitrary.
"""

import contextlib
import http.client
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import platformdirs
import psutil

from longplay.broker.system import children
from support import llama_convert

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smollm2"

# The model was not trained on tools, so the template lists them and shows calls before each reply.
TEMPLATE = """\
{%- macro show(name, arguments) -%}
<tool_call>{"name": "{{ name }}", "arguments": {{ arguments | tojson }}}</tool_call>
{%- endmacro -%}
{%- if tools %}Tools:{% for tool in tools %} {{ tool.function.name }}{% endfor %}.
{% endif -%}
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.content %}{{ message.content }}{% endif -%}
{%- for c in message.tool_calls or [] %}{{ show(c.function.name, c.function.arguments) }}{% endfor -%}
<|im_end|>
{% if tools and message.role == "user" %}{% for example in EXAMPLES %}<|im_start|>assistant
{{ show(tools[0].function.name, example) }}<|im_end|>
{% endfor %}{% endif -%}
{%- endfor -%}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif -%}
"""


def installed(name, package):
    """The program `name`, from PATH or else from conda-forge's `package`, and the model's file."""
    from filelock import FileLock

    cache = platformdirs.user_cache_path("longplay-tests", ensure_exists=True)
    with FileLock(cache / "llama.lock"):
        folder = cache / package.partition("=")[0]
        program = shutil.which(name) or folder / "bin" / name
        if not Path(program).exists():
            assert shutil.which("micromamba"), f"Put {name} on PATH, or install micromamba."
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", package], check=True
            )
        return program, _model_file(cache)


def _model_file(cache):
    from huggingface_hub import snapshot_download

    if not (model := cache / f"{MODEL}-q8_0.gguf").exists():
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        source = snapshot_download(REPOSITORY, allow_patterns=files)
        llama_convert.convert(Path(source), partial := model.with_suffix(".partial"))
        partial.rename(model)
    return model


def _port(process):
    """The port that the system gave the server, once its model is loaded."""
    for listener in psutil.Process(process.pid).net_connections():
        if listener.status == psutil.CONN_LISTEN:
            with contextlib.closing(http.client.HTTPConnection(*listener.laddr, timeout=60)) as connection:
                connection.request("GET", "/health")
                return listener.laddr.port if connection.getresponse().status == 200 else None
    return None


@contextlib.contextmanager
def llama_server(context_tokens, examples=({}, {}, {})):
    """Yields the address, without `/v1`, of a server on loopback that uses one thread.

    `examples` are the arguments in the calls to the first tool that the model is shown.
    """
    program, model = installed("llama-server", "llama.cpp")
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        (template := Path(folder, "template.jinja")).write_text(
            TEMPLATE.replace("EXAMPLES", json.dumps(examples))
        )
        options = f"--host 127.0.0.1 --port 0 -c {context_tokens} -t 1 -tb 1 -np 1 --seed 1 --jinja"
        options += " -fa off -ctk f32 -ctv f32"  # On conda-forge's build, this writes several times faster.
        command = [str(program), "-m", str(model), *options.split(), "--chat-template-file", str(template)]
        environment = children.bare_environment(
            {"HOME": folder, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        )
        process = children.start(command, stdout=output, stderr=output, env=environment)
        try:
            while process.poll() is None and not (port := _port(process)):
                time.sleep(0.1)
            assert process.poll() is None, log.read_text(errors="replace")
            yield f"http://127.0.0.1:{port}"
            assert process.poll() is None, log.read_text(errors="replace")[-3000:]
        finally:
            children.end(process)
