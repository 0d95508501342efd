"""The sidebar's controls, which select the data, problem and model of every page."""
