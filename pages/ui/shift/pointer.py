"""What the pointer does on the map beyond Plotly: it shows pictures, and clicks on groups.

Plotly's hover holds only text, and Streamlit passes on no click while the lasso is the tool.
"""

import json

import numpy as np
import streamlit as st

from da_core import Target
from da_core.report.gallery import small_url

_KEPT = "pictures of the map"
_SCRIPT = """<script>
window.mapPictures = PICTURES;
if (!window.mapPicture) {
  const image = window.mapPicture = document.body.appendChild(new Image());
  image.id = "map-picture";
  image.style.cssText = "position:fixed;z-index:1000;width:96px;height:96px;object-fit:contain;"
    + "background:white;border-radius:6px;box-shadow:0 1px 6px #0006;pointer-events:none";
  image.hidden = true;
  const pointed = event =>
    event.target.closest?.("[class*=st-key-map-] .js-plotly-plot")?._hoverdata?.[0]?.customdata;
  document.addEventListener("mousedown", event => {
    const number = -pointed(event);
    if (!(number > 0)) return;
    event.stopPropagation();  // or it would start a loop
    document.querySelectorAll(".st-key-groups input")[number - 1]?.click();
  }, true);
  // What was chosen shows below the map, where a laptop's screen has ended.
  document.addEventListener("mousedown", ({ target }) => {
    const map = target.closest?.(".nsewdrag")?.closest("[class*=st-key-map-]");
    const reveal = () => map.scrollIntoView({ block: "start", behavior: "smooth" });
    if (map) document.addEventListener("mouseup", reveal, { once: true, capture: true });
  }, true);
  document.addEventListener("mousemove", event => setTimeout(() => {
    const url = window.mapPictures[pointed(event)];
    image.hidden = !url;
    if (!url) return;
    image.src = url;
    image.style.left = `${event.clientX - 48}px`;
    image.style.top = `${event.clientY + 24}px`;
  }, 120));
}
</script>"""


def follow(target: Target, rows: np.ndarray) -> None:
    """For the map's points, which are these `rows` of the task."""
    drawn = target.setup_id, len(target.task.labels), target.rows.picture_shape, rows.tobytes()
    if st.session_state.get(_KEPT, [None])[0] != drawn:
        pictures = target.rows.pictures(rows) or ()
        urls = dict(zip(rows.tolist(), map(small_url, pictures), strict=False))
        st.session_state[_KEPT] = drawn, _SCRIPT.replace("PICTURES", json.dumps(urls))
    st.html(st.session_state[_KEPT][1], unsafe_allow_javascript=True)
