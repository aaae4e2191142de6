"""COCO's 80 classes, with a few everyday names for them. CHAIR's own list is longer."""

_WITH_OTHER_NAMES = {
    "person": "man, woman, child, boy, girl, baby, kid, lady, guy, adult, toddler, player, skier, surfer",
    "bicycle": "bike",
    "car": "taxi, van, suv",
    "motorcycle": "motorbike, motor bike",
    "airplane": "plane, aeroplane, jet, aircraft",
    "train": "locomotive, train car",
    "boat": "ship, sailboat",
    "traffic light": "stoplight, stop light, traffic signal",
    "fire hydrant": "hydrant",
    "bird": "duck, goose, pigeon, seagull",
    "cat": "kitten",
    "dog": "puppy",
    "horse": "pony",
    "sheep": "lamb",
    "cow": "cattle, bull, calf",
    "handbag": "purse",
    "tie": "necktie",
    "suitcase": "luggage",
    "sports ball": "ball",
    "baseball bat": "bat",
    "baseball glove": "mitt",
    "tennis racket": "racket, racquet",
    "cup": "mug",
    "sandwich": "burger, hamburger",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "cake": "cupcake",
    "chair": "armchair, stool",
    "couch": "sofa",
    "potted plant": "houseplant",
    "dining table": "table, desk",
    "tv": "television, monitor",
    "cell phone": "phone, cellphone, smartphone",
    "oven": "stove",
    "microwave": "microwave oven",
    "refrigerator": "fridge",
    "hair drier": "hair dryer",
}
_OTHERS = (
    "bus, truck, stop sign, parking meter, bench, elephant, bear, zebra, giraffe, backpack, umbrella, "
    "frisbee, skis, snowboard, kite, skateboard, surfboard, bottle, wine glass, fork, knife, spoon, bowl, "
    "banana, apple, orange, broccoli, carrot, pizza, bed, toilet, laptop, mouse, remote, keyboard, toaster, "
    "sink, book, clock, vase, scissors, teddy bear, toothbrush"
)
COCO_CLASSES = {name: others.split(", ") for name, others in _WITH_OTHER_NAMES.items()}
COCO_CLASSES |= {name: [] for name in _OTHERS.split(", ")}
