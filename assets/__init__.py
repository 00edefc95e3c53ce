"""Style sheets, scripts and icons, all served by the dashboard itself."""
