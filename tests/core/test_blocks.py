from ogive.core.blocks import Check, Checks
from ogive.core.html_view import as_fragment
from ogive.core.text_view import as_text


def test_every_check_is_shown_with_one_full_stop():
    blocks = [Checks([Check("One", "caution", "Row 3 is odd"), Check("Two", "assumed", "Row 4 is odd.")])]
    for shown in (as_text(blocks), as_fragment(blocks)):
        assert (shown.count("is odd."), shown.count("odd..")) == (2, 0)
