"""The real drivers: their profiles, procedures, faults and hand."""
