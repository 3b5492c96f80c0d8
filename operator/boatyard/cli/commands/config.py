"""The user's defaults."""

from typing import Annotated

from typer import Argument

from boatyard.cli import defaults, output
from boatyard.cli.options import Output
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError

Setting = Annotated[str, Argument(metavar="SETTING", autocompletion=lambda: list(defaults.SETTINGS))]


def get(setting: Setting) -> None:
    """Print one default. The exit code is 1 if it is not set."""
    defaults.check_setting(setting)
    if (value := defaults.load(setting).get(setting)) is None:
        raise BoatyardError(f"{setting} is not set. `boatyard config set {setting} VALUE` sets it.")
    print(value)


def set_(setting: Setting, value: Annotated[str, Argument(metavar="VALUE")]) -> None:
    """Set a default.

    cpus, memory, disk-size, nodes and kubernetes-version are for the clusters that `start` creates from now
    on. driver is for a new home. profile is the cluster that commands use when none is named. Flags win over
    all of them. They are kept in $BOATYARD_HOME/config.toml, which you may edit.
    """
    parsed = defaults.parse(setting, value)
    if setting == "driver":
        from boatyard.standalone import local

        local.check_choices(parsed, None)
    _write(setting, parsed)
    reach = {"profile": "", "driver": ", for a new home"}.get(setting, ", for new clusters")
    print(f"{setting} is now {parsed}{reach}.")


def unset(setting: Setting) -> None:
    """Remove a default."""
    if setting in defaults.written():  # a misspelt one too
        _write(setting, None)
    else:
        defaults.check_setting(setting)
    print(f"{setting} is not set now.")


def view(form: Output = None) -> None:
    """Print the defaults that are set."""
    saved = defaults.load()
    if form:
        output.data(saved, form)
    elif saved:
        output.table(("setting", "value"), saved.items())
    else:
        note(f"Nothing is set. The settings are: {', '.join(defaults.SETTINGS)}.")


def _write(setting: str, value: str | None) -> None:
    """Comments, order and a link to the file are kept."""
    import tomlkit

    from boatyard.cli.configfiles import locked
    from boatyard_drivers.files import make_private, write_atomically

    file = defaults.file().resolve()
    make_private(file.parent)
    with locked(file):
        defaults.written()  # for its message, if the file is not TOML
        document = tomlkit.parse(defaults.text())
        if value is None:
            document.pop(setting, None)
        else:
            document[setting] = int(value) if setting in ("cpus", "nodes") else value
        write_atomically(file, tomlkit.dumps(document))
