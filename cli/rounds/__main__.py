from rounds.main import app

app(prog_name="rounds")
