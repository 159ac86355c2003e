def hit(agent, move, damage, character="moss"):
    """Set a move's damage, and return the command's id."""
    arguments = {"character_id": character, "move_input": move, "move_data": {"damage": damage}}
    return agent.call("update_move", **arguments)["command_id"]


def damage(agent, move, character="moss"):
    table = agent.call("get_frame_data_table", character_id=character)
    return next(row["damage"] for row in table["moves"] if row["input"] == move)
