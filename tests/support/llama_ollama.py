"""A real Ollama with the model of `llama.py`, for the heavy tests.

It has a home and a loopback port of its own, and its cloud features are off.
"""

import contextlib
import http.client
import json
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from longplay.broker.system import children
from support import llama

# As in the templates of Qwen 2.5 and 3, a reply's text hides its calls. The model was not trained on tools,
# so it is shown EXAMPLE three times, which it then repeats.
TEMPLATE = """\
<|im_start|>system
{{ .System }}
{{ range .Tools }}{{ .Function }}
{{ end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ if .Content }}{{ .Content }}{{ else if .ToolCalls }}<tool_call>{{ range .ToolCalls }}\
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>{{ end }}\
<|im_end|>
{{ end }}{{ end }}EXAMPLES<|im_start|>assistant
"""


class RealOllama:
    def __init__(self, program, model_file, environment, port):
        self._program, self._model_file, self._port = program, model_file, port
        self.address = f"http://127.0.0.1:{port}"
        self._environment = environment | {"OLLAMA_HOST": self.address}

    def create(self, name, template=TEMPLATE, example=None, trained_for=None):
        """Adds a model, and gives its name. `example` is a call, as a tool's name and its arguments."""
        folder, weights = Path(self._environment["HOME"]), self._model_file
        if trained_for:
            weights = _with_window(weights, folder / f"{name}.gguf", trained_for)
        examples = ""
        if example:
            call = json.dumps({"name": example[0], "arguments": example[1]})
            examples = f"<|im_start|>assistant\n<tool_call>{call}</tool_call><|im_end|>\n" * 3
        (modelfile := folder / "Modelfile").write_text(
            f'FROM {weights}\nTEMPLATE """{template.replace("EXAMPLES", examples)}"""\n'
            "PARAMETER num_thread 1\nPARAMETER temperature 0\n"
        )
        command = [self._program, "create", name, "-f", modelfile]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return f"ollama:{name}"

    def call(self, path, body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            return json.load(connection.getresponse())

    def prompt_of(self, body):
        """The text that the model reads for this request."""
        return self.call("/api/chat", body | {"_debug_render_only": True})["_debug_info"]["rendered_template"]


def _with_window(source, target, tokens):
    """A copy of the model that claims a longer training length."""
    import gguf

    target.write_bytes(source.read_bytes())
    reader = gguf.GGUFReader(target, "r+")
    field = reader.get_field("llama.context_length")
    field.parts[field.data[0]][0] = tokens
    reader.data.flush()
    return target


def _port(process):
    listeners = psutil.Process(process.pid).net_connections()
    return next((one.laddr.port for one in listeners if one.status == psutil.CONN_LISTEN), None)


@contextlib.contextmanager
def real_ollama(**variables):
    program, model_file = llama.installed("ollama", "ollama=0.24.0=cpu*")
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        own = {"HOME": folder, "OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1"}
        own["OLLAMA_NEW_ENGINE"] = "1"  # The one that current models use. It reads several times faster.
        environment = children.bare_environment(own | variables)
        process = children.start([str(program), "serve"], stdout=output, stderr=output, env=environment)
        try:
            while process.poll() is None and not (port := _port(process)):
                time.sleep(0.1)
            assert process.poll() is None, log.read_text(errors="replace")
            yield RealOllama(program, model_file, environment, port)
            assert process.poll() is None, log.read_text(errors="replace")[-3000:]
        finally:
            children.end(process)
