"""What Wine lacks, and Windows has."""

LEFT_OUT = {}
