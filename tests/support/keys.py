"""The keys of a team that has two workspaces."""

WARD, WARD_TOO, LAB, BOTH, ADMIN = (
    f"{name}-0123456789abcdefghij==" for name in ("ward", "ward2", "lab", "both", "admin")
)
KEYS = f"{WARD}=ward,{WARD_TOO}=ward,{LAB}=lab,{BOTH}=lab,{BOTH}=ward,{ADMIN}=*"
