"""The methods that learn a wearer, in numpy around the frozen graph, and the store of what they learn."""
