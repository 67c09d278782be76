"""Users' arrays and options, validated once."""
