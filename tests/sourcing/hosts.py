_SITES = ["search", "a", "b", "via", "good", "bad", "old", "mine", "unrated"]
HOSTS = {site: f"127.0.0.{number}" for number, site in enumerate(_SITES, 1)}
