"""Labels that a wearer teaches: a stage after the adapter, whichever that is."""
