# Sets up .venv if need be, then runs a recipe of the justfile: .\run.cmd demo.
$ErrorActionPreference = "Stop"
Set-Location $PSScriptRoot

function Invoke-Step($program, $arguments) {
    & $program @arguments
    if ($LASTEXITCODE) { exit $LASTEXITCODE }
}

$wanted = (Get-FileHash pyproject.toml, constraints.txt).Hash -join ""
if ((Test-Path .git) -and (Get-Command git -ErrorAction Ignore)) { $wanted += git rev-parse HEAD }
if ((Get-Content .venv\installed -ErrorAction Ignore) -ne $wanted) {
    $uv = "uv"
    if (-not (Get-Command uv -ErrorAction Ignore)) {
        Invoke-Step python (-split "-m venv .uv")
        Invoke-Step .uv\Scripts\python (-split "-m pip install --quiet uv")
        $uv = ".uv\Scripts\uv"
    }
    Invoke-Step $uv (-split "venv --quiet --allow-existing --python >=3.11 .venv")
    Invoke-Step $uv (-split ("pip install --quiet --python .venv --compile-bytecode " +
        "--constraints constraints.txt --editable . --group dev"))
    if ((& .venv\Scripts\python -c "import platform; print(platform.machine())") -eq "ARM64") {
        # just has no wheel for Windows on ARM, which runs the x64 one.
        Invoke-Step $uv (-split ("pip install --quiet --python .venv " +
            "--python-platform x86_64-pc-windows-msvc rust-just"))
    }
    Set-Content .venv\installed $wanted
}

$env:PATH = "$PSScriptRoot\.venv\Scripts;$env:PATH"
Invoke-Step just $args
