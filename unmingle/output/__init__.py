"""The files of a result: images, reports and previews, and putting them into a folder."""
