-- The producers are invented.
DROP TABLE IF EXISTS wines;
CREATE TABLE wines (
    name     text PRIMARY KEY,
    style    text NOT NULL CHECK (style IN ('red', 'white', 'rosé', 'sparkling', 'sweet')),
    grape    text NOT NULL,
    region   text NOT NULL,
    vintage  integer NOT NULL,
    bottles  integer NOT NULL,
    note     text NOT NULL
);
GRANT SELECT ON wines TO cellar;
INSERT INTO wines VALUES
    ('Clos du Tenon', 'red', 'Pinot Noir', 'Burgundy', 2019, 6, 'Sour cherry and damp leaves, with a long, quiet finish.'),
    ('Cascina Incastro', 'red', 'Nebbiolo', 'Piedmont', 2016, 3, 'Roses and tar. Still firm, so open it at noon for dinner.'),
    ('Viña La Espiga Vieja', 'red', 'Tempranillo', 'Rioja', 2015, 12, 'Dried fig, cedar and a little dill from the barrel.'),
    ('Dovetail Ridge', 'red', 'Shiraz', 'Barossa Valley', 2020, 8, 'Blackberry and cracked pepper, made for a fire.'),
    ('Zapfenberg Kabinett', 'white', 'Riesling', 'Mosel', 2021, 10, 'Green apple on wet slate, and barely any alcohol.'),
    ('Domaine de la Cheville', 'white', 'Chenin Blanc', 'Loire', 2020, 5, 'Quince and beeswax, dry and very much awake.'),
    ('Chisel Bay', 'white', 'Sauvignon Blanc', 'Marlborough', 2023, 14, 'Gooseberry and cut grass. Drink it this summer.'),
    ('Mas du Maillet', 'rosé', 'Mourvèdre', 'Provence', 2023, 9, 'Blood orange, thyme and a pinch of salt.'),
    ('Joiner''s Reserve', 'sparkling', 'Chardonnay', 'Sussex', 2018, 4, 'Lemon curd and toast, after four years on the lees.'),
    ('Quinta do Encaixe', 'sweet', 'Touriga Nacional', 'Douro', 2011, 2, 'Damson, violets and dark chocolate. There is no hurry.'),
    ('Csapolás Aszú', 'sweet', 'Furmint', 'Tokaj', 2017, 3, 'Apricot and marmalade, kept light by its acid.'),
    ('Mas de la Metxa', 'sparkling', 'Xarel·lo', 'Penedès', 2020, 7, 'Fennel, almond and very small bubbles.');
