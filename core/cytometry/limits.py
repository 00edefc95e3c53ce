"""The largest inputs that are read. Anything larger is refused before memory is spent on it."""

EVENTS = 50_000_000
CHANNELS = 1_000
VALUES = 1_000_000_000
"""Events times channels: 4 GB in memory."""
KEYWORD_BYTES = 8 * 2**20
TABLE_BYTES = 16 * 2**30

SHEET_BYTES = 16 * 2**20
SHEET_ROWS = 20_000
SHEET_COLUMNS = 200
WORKBOOK_BYTES = 256 * 2**20
"""An xlsx file, once unpacked."""
WORKBOOK_CELLS = 5_000_000

ARCHIVE_MEMBERS = 10_000
ARCHIVE_BYTES = 64 * 2**30
"""A zip archive, once unpacked."""
ARCHIVE_RATIO = 100
"""How many times its own size an archive may unpack to. Events compress less than tenfold."""
ARCHIVE_ALLOWANCE = 16 * 2**20
"""What any archive may unpack to, whatever the ratio."""
