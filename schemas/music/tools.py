from schemas.commands import Toolset

TOOLSET = Toolset("music", commands=())
