"""The most that a file may hold. Each is well above what real corpora need."""

LIST_BYTES = 4 * 10**9
"""A manifest, a table or another file that lists a whole corpus."""
TRANSCRIPT_BYTES = 200 * 10**6
LINE_CHARACTERS = 10**7
LINES_IN_A_ROW = 5000
XML_DEPTH = 100
TIERS = 1000
LATEST_SECONDS = 10**9

RECORDING_HOURS = 48
SAMPLE_RATES = range(1_000, 768_001)
CHANNELS = 64
