# Read from the slides of Hung-yi Lee's lectures, and written as they are printed there.
# Each entry is CLAIM_ID: [printed value, quantity]. `study` names the study that computes them.
- title: The accuracy story
  study: water
  values:
    story.qda2: ["0.47", "Test accuracy, a Gaussian per class, two stats"]
    story.qda7: ["0.54", "Test accuracy, a Gaussian per class, seven stats"]
    story.lda7: ["0.73", "Test accuracy, one shared covariance"]
    story.logistic7: ["0.79", "Test accuracy, logistic regression"]
    replay.qda2: ["0.47", "Test accuracy on two stats, replayed"]
- title: The Gaussians of Water and Normal
  study: water
  # The replay gives 847.77, 421.65 and 684.78, so the slide rounds two entries and truncates one.
  truncated: [normal.cov.00, replay.normal.cov.00]
  values:
    water.prior: ["0.56", "Prior of Water"]
    water.mean.0: ["75.0", "Water, mean Defense"]
    water.mean.1: ["71.3", "Water, mean Sp. Def"]
    normal.mean.0: ["55.6", "Normal, mean Defense"]
    normal.mean.1: ["59.8", "Normal, mean Sp. Def"]
    water.cov.00: ["874", "Water, variance of Defense"]
    water.cov.01: ["327", "Water, covariance"]
    water.cov.11: ["929", "Water, variance of Sp. Def"]
    normal.cov.00: ["847", "Normal, variance of Defense"]
    normal.cov.01: ["422", "Normal, covariance"]
    normal.cov.11: ["685", "Normal, variance of Sp. Def"]
    replay.normal.cov.00: ["847", "Normal, variance of Defense, replayed"]
    replay.normal.cov.01: ["422", "Normal, covariance, replayed"]
    replay.normal.cov.11: ["685", "Normal, variance of Sp. Def, replayed"]
- title: Polynomials in CP
  study: cp
  values:
    cp.intercept: ["-188.4", "Intercept of the line"]
    cp.slope: ["2.7", "Slope of the line"]
    cp.degree1.train: ["31.9", "Degree 1, training error"]
    cp.degree1.test: ["35.0", "Degree 1, test error"]
    cp.degree2.train: ["15.4", "Degree 2, training error"]
    cp.degree2.test: ["18.4", "Degree 2, test error"]
    cp.degree3.train: ["15.3", "Degree 3, training error"]
    cp.degree3.test: ["18.1", "Degree 3, test error"]
    cp.degree4.train: ["14.9", "Degree 4, training error"]
    cp.degree4.test: ["28.8", "Degree 4, test error"]
    cp.degree5.train: ["12.8", "Degree 5, training error"]
    cp.degree5.test: ["232.1", "Degree 5, test error"]
- title: Species and ridge
  study: species
  values:
    species.train: ["3.8", "A line per species, training error"]
    species.test: ["14.3", "A line per species, test error"]
    ridge.lambda0.train: ["1.9", "λ = 0, training error"]
    ridge.lambda0.test: ["102.3", "λ = 0, test error"]
    ridge.lambda1.train: ["2.3", "λ = 1, training error"]
    ridge.lambda1.test: ["68.7", "λ = 1, test error"]
    ridge.lambda10.train: ["3.5", "λ = 10, training error"]
    ridge.lambda10.test: ["25.7", "λ = 10, test error"]
    ridge.lambda100.train: ["4.1", "λ = 100, training error"]
    ridge.lambda100.test: ["11.1", "λ = 100, test error"]
    ridge.lambda1000.train: ["5.6", "λ = 1,000, training error"]
    ridge.lambda1000.test: ["12.8", "λ = 1,000, test error"]
    ridge.lambda10000.train: ["6.3", "λ = 10,000, training error"]
    ridge.lambda10000.test: ["18.7", "λ = 10,000, test error"]
    ridge.lambda100000.train: ["8.5", "λ = 100,000, training error"]
    ridge.lambda100000.test: ["26.8", "λ = 100,000, test error"]
- title: Worked examples
  values:
    softmax.0: ["0.88", "Softmax of (3, 1, −3), first share"]
    softmax.1: ["0.12", "Softmax of (3, 1, −3), second share"]
    softmax.2: ["0.00", "Softmax of (3, 1, −3), third share"]
    xor.high: ["0.73", "XOR, the high output of a hidden unit"]
    xor.middle: ["0.27", "XOR, the middle output of a hidden unit"]
    xor.low: ["0.05", "XOR, the low output of a hidden unit"]
    boxes.posterior: ["", "Two boxes, P(first box | blue)"]
    thirteen_rows.posterior: ["<0.5", "Thirteen rows, P(class 1 | 1, 1) by naive Bayes"]
