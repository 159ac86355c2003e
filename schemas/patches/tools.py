from schemas.commands import Toolset
from schemas.patches import commands
from schemas.patches.prompts import PROMPTS

TOOLSET = Toolset(
    "patches",
    (
        commands.InitDevice,
        commands.MaxCreateObject,
        commands.MaxWireObjects,
        commands.MaxDisconnectObjects,
        commands.MaxRemoveObject,
        commands.MaxUpdateObject,
        commands.MaxSendMessage,
        commands.BatchCreateUi,
        commands.BuildPatch,
        commands.InjectEngineCode,
        commands.MapLiveApi,
        commands.GetPatch,
        commands.RenderPatch,
        commands.DescribeMaxObject,
        commands.ImportPatch,
        commands.ExportPatch,
    ),
    internal=(
        commands.GetPatchDrawing,
        commands.RecordMaxEdits,
        commands.ReverseRejected,
        commands.TestMaxLink,
    ),
    prompts=PROMPTS,
)
