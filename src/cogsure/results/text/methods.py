"""What the methods paragraphs of a fit and of a plan share."""

from cogsure.core.works import Citation


def model_words(name: str, citation: Citation | None) -> Citation:
    return citation or Citation(f"the model “{name}”")


def conventions_words(text: str) -> str:
    return f"The conventions were: {text.rstrip('.')}." if text else ""


def seed_words(rng: object) -> str:
    if rng is None:
        return "its fixed default seed"
    return f"seed {rng}" if hasattr(rng, "__index__") else "a user-supplied random generator"
