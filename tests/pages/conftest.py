import pytest
from streamlit.runtime.pages_manager import PagesManager


@pytest.fixture(autouse=True)
def with_the_sidebar(monkeypatch):
    """AppTest would run a file in pages/ by itself, and not through app.py."""
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
