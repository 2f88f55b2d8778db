"""Prints an OBO ontology of the parts of a house, with four wrong facts planted in it."""

ROOMS = {
    "ground floor": ["kitchen", "pantry", "hall", "parlour", "laundry"],
    "upper floor": ["bedroom", "nursery", "study", "bathroom", "gallery"],
    "basement": ["cellar", "workshop"],
}
FITTINGS = {
    "opening": {"door": ["hinge", "handle", "lock"], "window": ["pane", "sill", "latch"]},
    "appliance": {"lamp": ["bulb", "shade", "switch"], "radiator": ["valve", "pipe"]},
    "furniture": {"cupboard": ["shelf", "drawer"], "table": ["leg", "top"]},
}
ERRORS = {
    ("study lamp bulb", "is_a"): "hinge",
    ("cellar door lock", "part_of"): "nursery table",
    ("pantry radiator", "part_of"): "hall window pane",
    ("fitting", "is_a"): "kitchen door",
}

terms = {"house": {}, "floor": {}, "room": {}, "fitting": {}, "component": {}}
for floor, rooms in ROOMS.items():
    terms[floor] = {"is_a": "floor", "part_of": "house"}
    terms |= {room: {"is_a": "room", "part_of": floor} for room in rooms}
for group, fittings in FITTINGS.items():
    terms[group] = {"is_a": "fitting"}
    for fitting, parts in fittings.items():
        terms[fitting] = {"is_a": group}
        terms |= {part: {"is_a": "component", "part_of": fitting} for part in parts}
        for room in (room for rooms in ROOMS.values() for room in rooms):
            whole = f"{room} {fitting}"
            terms[whole] = {"is_a": fitting, "part_of": room}
            terms |= {f"{whole} {part}": {"is_a": part, "part_of": whole} for part in parts}
for (term, relation), wrong in ERRORS.items():
    terms[term][relation] = wrong

ids = {name: f"HOUSE:{number:04}" for number, name in enumerate(terms)}
print("format-version: 1.4\nontology: house")
for name, links in terms.items():
    print(f"\n[Term]\nid: {ids[name]}\nname: {name}")
    for relation, other in links.items():
        tag = "is_a:" if relation == "is_a" else f"relationship: {relation}"
        print(f"{tag} {ids[other]} ! {other}")
print("\n[Typedef]\nid: part_of\nname: part_of")
