"""Makes orders.csv and events.csv: three months of an imaginary grocer and its web shop."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

OPENING = datetime(2025, 3, 1)
DAYS = 92

# Why people shop, how often, and the chance of each product on such a trip.
ERRANDS = [
    (22, {"milk": 0.85, "bread": 0.65, "eggs": 0.5, "butter": 0.35, "bananas": 0.4, "apples": 0.25}),
    (12, {"spaghetti": 0.85, "chopped tomatoes": 0.7, "parmesan": 0.5, "basil": 0.35, "garlic": 0.4}),
    (10, {"granola": 0.7, "greek yogurt": 0.8, "blueberries": 0.5, "honey": 0.25, "bananas": 0.35}),
    (9, {"coffee": 0.85, "milk": 0.5, "croissants": 0.45, "orange juice": 0.35, "jam": 0.25}),
    (8, {"tortillas": 0.85, "salsa": 0.65, "avocados": 0.6, "limes": 0.45, "minced beef": 0.4}),
    (7, {"rice": 0.75, "coconut milk": 0.7, "curry paste": 0.65, "chicken": 0.5, "limes": 0.25}),
    (7, {"flour": 0.85, "sugar": 0.65, "eggs": 0.7, "butter": 0.7, "dark chocolate": 0.35}),
    (7, {"beer": 0.7, "crisps": 0.75, "frozen pizza": 0.45, "ice cream": 0.3, "salsa": 0.15}),
    (6, {"burger buns": 0.85, "minced beef": 0.8, "cheddar": 0.5, "lettuce": 0.4, "beer": 0.35}),
    (5, {"red wine": 0.8, "brie": 0.65, "crackers": 0.6, "grapes": 0.4, "olives": 0.3}),
    (4, {"nappies": 0.85, "baby wipes": 0.75, "bananas": 0.3, "coffee": 0.25}),
]
IMPULSES = ["tea", "onions", "potatoes", "carrots", "olive oil", "dish soap", "kitchen roll", "cat food"]

# For each page of the web shop, where visitors go next. None ends the visit.
CLICKS = {
    "home": {"search": 40, "category": 30, "offers": 15, "recipes": 8, None: 7},
    "offers": {"product": 65, "category": 10, None: 25},
    "recipes": {"product": 35, "cart": 25, None: 40},
    "search": {"product": 72, "search": 12, None: 16},
    "category": {"product": 68, "search": 12, None: 20},
    "product": {"cart": 42, "reviews": 15, "search": 12, "category": 8, None: 23},
    "reviews": {"cart": 62, "product": 15, None: 23},
    "cart": {"checkout": 62, "search": 14, None: 24},
    "checkout": {"payment": 76, "delivery info": 14, None: 10},
    "delivery info": {"payment": 35, None: 65},
    "payment": {"confirmation": 90, None: 10},
    "confirmation": {None: 1},
}
LANDINGS = {"home": 60, "offers": 15, "product": 15, "recipes": 10}


def choose(weights, chance):
    return chance.choices(list(weights), list(weights.values()))[0]


def orders(chance, count=1500):
    weights, errands = zip(*ERRANDS, strict=True)
    products = sorted({product for errand in errands for product in errand} | set(IMPULSES))
    prices = {product: chance.randrange(9, 60) / 10 - 0.01 for product in products}
    yield "order_id", "date", "customer", "product", "quantity", "price"
    for number in range(count):
        day = OPENING + timedelta(days=number * DAYS // count)
        customer = f"C{chance.randrange(1, 420):03}"
        basket = chance.choices(products + 3 * IMPULSES, k=chance.choice([0, 1, 1, 2]))
        for errand in chance.choices(errands, weights, k=chance.choice([1, 1, 1, 2])):
            basket += [product for product, share in errand.items() if chance.random() < share]
        for product in dict.fromkeys(basket or ["milk"]):
            quantity = chance.choice([1, 1, 1, 1, 2, 2, 3])
            yield 10_001 + number, day.date(), customer, product, quantity, f"{prices[product]:.2f}"


def events(chance, visits=1200):
    log = []
    for _ in range(visits):
        user = f"u{chance.randrange(1, 700):03}"
        at = OPENING + timedelta(days=chance.randrange(DAYS), seconds=chance.randrange(7 * 3600, 23 * 3600))
        page = choose(LANDINGS, chance)
        while page:
            log.append((user, at, page))
            at += timedelta(seconds=3 + int(chance.lognormvariate(3.6, 0.9)))
            page = choose(CLICKS[page], chance)
    return [("user", "at", "page"), *sorted(log, key=lambda event: event[1])]


if __name__ == "__main__":
    for table in (orders, events):
        with Path(__file__).with_name(f"{table.__name__}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table(random.Random(1)))
