"""The dashboard and the replay report. Each module gathers what one page's template shows."""
