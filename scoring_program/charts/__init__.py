"""Charts as SVG for a page. Their colours come from its style sheet, `web/static/charts.css`."""
