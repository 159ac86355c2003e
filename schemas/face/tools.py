from schemas.commands import Toolset

TOOLSET = Toolset("face", commands=())
