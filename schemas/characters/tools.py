from schemas.commands import Toolset

TOOLSET = Toolset("characters", commands=())
