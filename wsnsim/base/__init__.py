"""What every floor needs: errors, settings, time, random streams and compilation."""
