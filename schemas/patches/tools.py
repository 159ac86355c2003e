from schemas.commands import Toolset

TOOLSET = Toolset("patches", commands=())
