import zipfile

from tests.wheel import ROOT, build_wheel

PLACES = {
    "operator/boatyard": "boatyard",
    "drivers/boatyard_drivers": "boatyard_drivers",
    "crds": "boatyard/data/crds",
    "manifests": "boatyard/data/manifests",
}


def test_the_wheel_holds_every_file_of_the_product_and_no_other(tmp_path):
    wanted = {
        f"{packed}/{file.relative_to(ROOT / source)}"
        for source, packed in PLACES.items()
        for file in (ROOT / source).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
