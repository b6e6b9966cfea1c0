"""Sign-off against plain ngspice and closed forms."""
