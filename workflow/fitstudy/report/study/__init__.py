"""The page and the CSV files of one study."""
