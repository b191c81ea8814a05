"""From checks and grades to outcomes, and from outcomes to a verdict. Pure."""
