"""Serve the scripts in `pages/static`, and the plotly.js of the installed plotly package."""

import hashlib
from pathlib import Path

import plotly
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
IMMUTABLE_CACHE_CONTROL = "public, immutable, max-age=31536000"

_OWN_SCRIPTS = sorted(STATIC_DIRECTORY.glob("*.js"))
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _OWN_SCRIPTS))).hexdigest()[:12]
_PLOTLY_SCRIPT = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"

# URL paths under the base path. Each changes with its file's content, so browsers may cache it.
MAIN_SCRIPT_PATH = f"_scripts/{_DIGEST}/main.js"
PLOTLY_SCRIPT_PATH = f"_scripts/{plotly.__version__}/plotly.min.js"
SCRIPT_FILES = {f"_scripts/{_DIGEST}/{file.name}": file for file in _OWN_SCRIPTS}
SCRIPT_FILES[PLOTLY_SCRIPT_PATH] = _PLOTLY_SCRIPT


async def _serve_script(request: Request) -> Response:
    if file := SCRIPT_FILES.get(f"_scripts/{request.path_params['path']}"):
        headers = {"Cache-Control": IMMUTABLE_CACHE_CONTROL}
        return FileResponse(file, headers=headers, media_type="text/javascript")
    return PlainTextResponse("There is no such script.", 404)


SCRIPT_ROUTE = Route("/{base_path:path}_scripts/{path:path}", _serve_script)
