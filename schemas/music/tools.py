from schemas.commands import Toolset
from schemas.music import commands

TOOLSET = Toolset(
    "music",
    (
        commands.GetSong,
        commands.UpdateSong,
        commands.ValidateScript,
        commands.AnalyzeSongStructure,
        commands.ListProjects,
        commands.CreateProject,
        commands.GetProjectMetadata,
        commands.UpdateProjectMetadata,
        commands.DeleteProject,
        commands.GetClip,
        commands.SaveClip,
        commands.UpdateClip,
        commands.DeleteClip,
        commands.ImportClips,
        commands.QueryVocab,
        commands.QueryPacks,
        commands.GetFunctionInfo,
        commands.SearchKnowledge,
    ),
)
