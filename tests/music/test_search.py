"""Search and identification through the adapter, with the real model."""

import shutil

import psutil
import pytest

from daemon.domains.music.library import starter_clips
from daemon.domains.music.search import models
from daemon.domains.music.search.worker import Model
from daemon.system import platform
from schemas.config import Music
from tests.harness import eventually
from tests.music.measures import clips_for, concepts_in, frozen, percent_right

# The first of these downloads the model.
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def agent(shared_studio):
    agent = shared_studio.agent()
    agent.call("save_clip", name="Zither Mist", code='note("d4 a4")', description="Foggy harbour")
    return agent


def model_status(agent):
    return agent.call("get_status")["links"]["music"]["model"]


def ids(agent, **arguments):
    return [clip["id"] for clip in agent.call("search_clips", **arguments)["clips"]]


def test_writes_and_lexical_searches_never_start_the_model(agent):
    reply = agent.call("search_clips", query="zither mist", mode="lexical")

    assert (reply["clips"][0]["id"], reply["ranking"]) == ("zither_mist", "lexical")
    assert model_status(agent)["pid"] is None


@pytest.mark.slow
def test_the_first_search_by_meaning_reports_its_progress(agent):
    arguments = {"query": "ships in the haze at a port", "mode": "semantic"}
    call = {"name": "search_clips", "arguments": arguments, "_meta": {"progressToken": 1}}

    agent.request("tools/call", call)
    # A call that has waited its limit answers with what there is, or asks to be made again.
    eventually(lambda: model_status(agent)["state"] == "ready", seconds=800)
    reply = agent.call("search_clips", **arguments)

    assert any(note["method"] == "notifications/progress" for note in agent.notifications)
    assert (reply["ranking"], reply["model"]) == ("semantic", Music().model)
    assert "zither_mist" in [clip["id"] for clip in reply["clips"][:3]]


@pytest.mark.slow
def test_the_converted_model_gives_the_published_similarities():
    model = Model(models.fetched(Music().model, print))
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]

    lovely, sunny, drove = map(model.embed, texts)

    # From the SentenceTransformer class's documentation.
    assert lovely.shape == (768,)
    assert [lovely @ sunny, lovely @ drove] == pytest.approx([0.6817, 0.0492], abs=1e-4)


def test_paraphrases_and_names_find_their_clips(agent):
    names = [(clip.id, clip.name) for clip in starter_clips().values()]
    agent.call("search_clips", query="dark")
    eventually(lambda: model_status(agent)["state"] == "ready", seconds=800)

    assert percent_right(frozen("paraphrases", "tuning"), lambda q: clips_for(agent, q))[1] >= 60
    assert percent_right(names[::5], lambda name: clips_for(agent, name))[0] == 100


def test_filters_hold_with_and_without_a_query(agent):
    filters = {"tags.feeling": "dark", "instrument": "bass", "key": "A minor", "tempo": 130}

    assert ids(agent, filters=filters) == ["acid_bass", "rolling_techno_bass"]
    assert ids(agent, query="squelch", filters=filters) == ["acid_bass", "rolling_techno_bass"]
    assert ids(agent, filters=filters | {"data": {"energy_level": "hi.*"}}) == ["acid_bass"]
    assert ids(agent, filters={"starter": False}) == ["zither_mist"]
    assert ids(agent, filters={"data.works_well_with": "rumble_kick"}) == ["industrial_percussion"]
    assert ids(agent, filters={"tags.feeling": "' OR 1=1 --"}) == []


def test_dotted_filters_may_be_given_as_arguments(agent):
    dark, bass = {"tags.feeling": "dark"}, {"tags.instrument": "bass"}
    both = ids(agent, filters=dark | bass)

    assert "acid_bass" in both
    assert ids(agent, **dark, **bass) == ids(agent, filters=dark, **bass) == both
    assert ids(agent, filters='{"tags.feeling": "dark"}', **bass) == both
    assert agent.refusal("search_clips", filters=dark, **dark).code == "validation_error"
    assert agent.call("list_projects", **{"data.mood": "dark"})["projects"] == []
    similar = agent.call("find_similar_clips", code_snippet='note("a1*8")', **dark, **bass)
    assert all("dark" in clip["tags"]["feeling"] for clip in similar["similar_clips"])


def test_a_runaway_filter_is_refused(agent):
    filters = {"description_pattern": "^(.|..|...)+\\d{5}"}

    assert agent.refusal("search_clips", filters=filters).code == "limit_exceeded"


def test_a_fragment_is_identified_with_its_evidence(agent):
    reply = agent.call("identify_pattern", code_snippet='.late("[0 .01]*4")', top_k=3)

    assert (reply["concepts"][0]["name"], reply["ranking"]) == ("swing", "semantic")
    assert reply["concepts"][0]["evidence"] == 'late("[0 .01]*4")'
    assert reply["similar_clips"][0]["clip_id"] == "swing"


def test_a_song_is_identified_from_its_events(agent):
    song = '$: s("bd").fast(4)\n$: s("cp").struct("0 1 0 1")\n$: note("f1").s("sine")'

    reply = agent.call("identify_pattern", code_snippet=song, top_k=8)

    evidence = {concept["name"]: concept["evidence"] for concept in reply["concepts"]}
    assert tuple(evidence[name].split(";")[0] for name in ("four on the floor", "backbeat")) == (
        "bd plays xxxx",
        "cp plays .x.x",
    )
    assert "sub bass" in evidence


def test_what_shows_only_in_the_events_is_named_and_nothing_is_guessed(agent):
    snippets = [
        'note("[c,e,g]")',
        'note("f a c4 a")',
        's("bd ~ ~ bd ~ bd ~ ~")',
        'note("c e g, d a")',
    ]

    firsts = [concepts_in(agent, snippet)[0] for snippet in snippets]

    assert firsts == ["chord", "arpeggio", "syncopation", "polyrhythm"]
    assert concepts_in(agent, ".color('red')") == []


def test_an_imported_clip_is_found_by_what_it_sounds_like(agent, shared_studio):
    (shared_studio.root / "x7.js").write_text('note("c1").s("sine").slow(4).room(1)')
    agent.call("import_clips", path="x7.js")

    best = agent.call("search_clips", query="slow deep low reverberant", mode="lexical")["clips"][0]

    assert (best["id"], "deep low" in best["sounds_like"]) == ("x7", True)


def test_fragments_of_the_tuning_set_stay_identified(agent):
    fragments = [pair for pair in frozen("snippets", "tuning") if pair[1].startswith(".")]

    assert percent_right(fragments, lambda code: concepts_in(agent, code))[0] >= 85


def test_similar_clips_obey_filters(agent):
    code = 'note("c2 c2 c3 eb2").s("sawtooth").lpf(500).lpq(20).lpenv(4)'

    def similar(**arguments):
        reply = agent.call("find_similar_clips", code_snippet=code, **arguments)
        return [clip["clip_id"] for clip in reply["similar_clips"]]

    assert similar()[0] == "acid_bass"
    assert "acid_bass" not in similar(filters={"genre": "synthwave"})


def test_an_edited_starter_clip_hides_the_original_until_it_is_deleted(agent):
    assert agent.refusal("delete_clip", clip_id="drone", confirm=True).code == "validation_error"
    agent.call("update_clip", clip_id="Drone", description="A refrigerator humming")

    (mine,) = agent.call("search_clips", query="kitchen appliance", limit=1)["clips"]
    agent.call("delete_clip", clip_id="drone", confirm=True)
    (theirs,) = agent.call("search_clips", query="drone", limit=1)["clips"]

    assert (mine["id"], mine["starter"], mine["code"]) == ("drone", False, theirs["code"])
    assert (theirs["id"], theirs["starter"]) == ("drone", True)


def test_tags_can_come_from_the_code(agent):
    reply = agent.call("save_clip", name="t", code='s("rim(5,8)").room(1)', auto_generate_tags=True)

    assert {"euclidean rhythm", "reverb"} <= set(reply["suggested_tags"]["technique"])
    assert agent.call("get_clip", clip_id="t")["tags"] == reply["suggested_tags"]


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_a_damaged_table_is_rebuilt(shared_studio, agent):
    before = clips_for(agent, "ships in the haze at a port")
    psutil.Process(model_status(agent)["pid"]).kill()
    for path in (shared_studio.workspace.tables / "clips").rglob("data/*.lance"):
        path.write_bytes(b"damaged")

    assert clips_for(agent, "ships in the haze at a port") == before


@pytest.mark.slow
def test_a_table_deleted_under_a_running_worker_is_rebuilt(shared_studio, agent):
    before = clips_for(agent, "ships in the haze at a port")
    shutil.rmtree(shared_studio.workspace.tables / "clips")

    reply = agent.call(
        "search_clips", query="ships in the haze at a port", limit=3, mode="semantic"
    )

    assert (reply["ranking"], reply.get("note")) == ("semantic", None)
    assert [clip["id"] for clip in reply["clips"]] == before


@pytest.mark.slow
def test_another_model_embeds_everything_again(shared_studio, agent):
    import lancedb

    shared_studio.stop()
    shared_studio.configure(music={"model": "Xenova/all-MiniLM-L6-v2"})

    assert "zither_mist" in clips_for(agent, "a harbor in the fog")
    table = lancedb.connect(shared_studio.workspace.tables / "clips").open_table("clips")
    assert table.schema.metadata == {b"model": b"Xenova/all-MiniLM-L6-v2"}
    assert table.schema.field("vector").type.list_size == 384
    assert table.count_rows() > len(starter_clips())


def test_without_a_model_search_is_lexical_and_says_why(studio, tmp_path):
    for kept in ("bin", "strudel"):
        if (platform.cache_folder() / kept).exists():
            shutil.copytree(platform.cache_folder() / kept, tmp_path / "cache" / kept)
    studio.environment |= {"BACKLINE_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    studio.environment["HF_HOME"] = str(tmp_path / "hub")
    agent = studio.agent()

    first = agent.call("search_clips", query="dark bass")
    eventually(lambda: "could not be fetched" in model_status(agent)["state"])

    assert first["ranking"] == "lexical"
    assert "dark" in first["clips"][0]["tags"]["feeling"]
    assert "could not be fetched" in agent.call("search_clips", query="dark bass")["note"]
    assert agent.refusal("search_clips", query="x", mode="semantic").code == "unavailable"
