"""Work on tables and models. It knows neither HTTP nor the database, so any process can do it."""
