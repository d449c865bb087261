from unittest.mock import Mock

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.runtime.pages_manager import PagesManager


@pytest.fixture(autouse=True)
def with_the_sidebar(monkeypatch):
    """AppTest would run a file in pages/ by itself, and not through app.py."""
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)


@pytest.fixture(autouse=True)
def without_a_search_for_components(monkeypatch):
    """Each AppTest would read every installed package's metadata, and the pages use none."""
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
