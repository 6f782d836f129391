"""Reports and text as a notebook shows them."""

import html


def page(report: str) -> str:
    """A report in a frame of its own, so that its styles and the notebook's stay apart."""
    # Without this base, a link to a section would load the notebook's own page into the frame.
    report = report.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width: 100%; height: 40em; border: 0; resize: vertical"
    return (
        f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(report)}"></iframe>'
    )


def plain(text: str) -> str:
    """Text as it is."""
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'
