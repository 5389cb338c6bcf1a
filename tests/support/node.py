"""Programs from npm, and a network namespace to run them in, for the heavy tests.

The first use installs Node from conda-forge, and then each program, into the user's cache folder.
"""

import os
import shutil
import subprocess

import platformdirs

NODE = "26.10.0"
_WITH_LOOPBACK = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'


def _cache():
    return platformdirs.user_cache_path("longplay-tests", ensure_exists=True)


def _install_once(folder, command, **options):
    from filelock import FileLock

    with FileLock(f"{folder}.lock"):
        if not (stamp := folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
            assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
            stamp.touch()


def node_folder():
    """The folder that holds `node` and `npm`."""
    assert shutil.which("micromamba"), "Install micromamba, which fetches Node."
    folder = _cache() / f"node-{NODE}"
    _install_once(
        folder, ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", f"nodejs={NODE}"]
    )
    return folder / "bin"


def npm_program(package, version, name, after_install=None):
    """The path of the program `name` from that version of a package. Run it with `bare_environment`.

    No install script is run but `after_install`, a file of the package's own, such as "install.cjs".
    """
    node = node_folder()
    folder = _cache() / f"npm-{package.lstrip('@').replace('/', '-')}-{version}"
    install = [node / "npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
    path = {"PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
    _install_once(folder, [*install, f"{package}@{version}"], env=os.environ | path)
    if after_install:
        script = [node / "node", folder / "node_modules" / package / after_install]
        run_offline(script, env=bare_environment(folder), check=True)
    program = folder / "node_modules" / ".bin" / name
    assert program.exists(), f"{package} has no program {name}."
    return program


def bare_environment(home):
    """An environment with nothing of this machine's: a home of its own, and a PATH that has Node."""
    return {"HOME": str(home), "PATH": f"{node_folder()}:/usr/bin:/bin", "LANG": "C.UTF-8"}


def offline(command):
    """The command, made to run in a new network namespace that has only loopback. It keeps its process id.

    A server that it should reach must be started in there too.
    """
    return ["unshare", "--map-root-user", "--net", "sh", "-c", _WITH_LOOPBACK, "-", *map(str, command)]


def beside(pid, command):
    """The command, made to run in the namespace of a process that was started `offline`."""
    return ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials", *map(str, command)]


def run_offline(command, **options):
    """Runs a command `offline`, and captures its output as text."""
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL} | options
    return subprocess.run(offline(command), check=options.pop("check", False), **options)
